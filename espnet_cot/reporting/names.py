"""The systems and groups that the tables treat apart."""

MAIN_GROUP = "all"  # the systems that are compared with each other; any other group holds ablations
CORRUPTION = "corruption"  # the group that is plotted
VOCODER = "vocoder"  # the system that passes the real recording through log-mel and the vocoder
CODEC = "codec"  # the system that passes the human reply through the speech tokenizer
