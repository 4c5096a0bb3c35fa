"""DrNMT (Lee et al., 2021): a pretrained encoder learns to rank a list by BLEU."""
