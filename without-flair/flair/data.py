from flair.absent import refuse


class Sentence:
    __init__ = refuse


class Tokenizer:
    __init__ = refuse
