"""The relative learner, which describes everything by how it stands to a target, and nothing by where it is."""
