"""What it is worth to tell a member which action to play: a critic, and learning one in imagined play."""
