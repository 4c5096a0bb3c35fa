"""BLEU and chrF statistics."""

from nmtsmt.metrics.statistics import Bleu, Chrf, Metric, metric_named

__all__ = ["Bleu", "Chrf", "Metric", "metric_named"]
