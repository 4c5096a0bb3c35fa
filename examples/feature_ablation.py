"""What did each feature earn? Retune a finished run without it.

python examples/feature_ablation.py work/demo
"""

import sys

import nmtsmt

if len(sys.argv) != 2:
    sys.exit(__doc__)
work = sys.argv[1]

# The two neural scores stand in for each other, so they are left out together.
result = nmtsmt.ablate_run(work, groups={"neural": ["L2R", "R2L"]}, seeds=2)

print(result.format("markdown"))
changes = {group: result.ablations[f"-{group}"]["test"]["bleu_change"] for group in result.groups}
most_missed = min(changes, key=changes.get)
print(f"Most missed: {most_missed}, at {changes[most_missed]:+.2f} BLEU")
