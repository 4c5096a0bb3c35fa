"""BLEU and chrF statistics."""
