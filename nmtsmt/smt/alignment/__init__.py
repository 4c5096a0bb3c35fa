"""The parts of word alignment: one direction at a time, and joining the two.

A direction's alignment of a sentence pair is a list of *picks*: for each word of one side, the
position (from 1) of the word that it picked on the other side, or 0 for none.
"""
