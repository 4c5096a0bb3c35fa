"""The USMT part: phrase-based translation from monolingual text (Marie et al., 2019)."""
