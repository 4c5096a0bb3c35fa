"""A model folder of the WMT23 kind: many lists, then DrNMT and MBR."""
