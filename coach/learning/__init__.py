"""Team models: learning them from episodes, storing them, and what follows from them."""
