"""The cloning learner. Only its training needs torch."""
