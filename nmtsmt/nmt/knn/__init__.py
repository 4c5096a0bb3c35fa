"""kNN-MT (Khandelwal et al., 2021): interpolating with the nearest decoder states' tokens."""
