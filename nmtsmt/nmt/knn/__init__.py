"""kNN-MT (Khandelwal et al., 2021): decoder states vote for the tokens that followed them."""
