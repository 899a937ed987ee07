"""Which videos share footage, where, and which file of a group to keep."""
