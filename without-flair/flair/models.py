from flair.absent import refuse


class SequenceTagger:
    __init__ = load = refuse
