"""The neural learner. Only its training needs torch."""
