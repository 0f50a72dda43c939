"""Some parts of a text are not words, and no guard mends them."""

# Each begins only where a run of its characters begins, which keeps the time linear.
VERBATIM = (
    r"(?i:\b(?:https?://|www\.))[!-~]++"
    r"|(?<![\w.%+-])[\w.%+-]++@[\w-]++(?:\.[\w-]++)++"
    r"|(?<![\w.-])(?:[a-zA-Z0-9-]++\.){1,8}(?i:com|org|net|edu|gov|info|biz|uk|[a-z]{2}(?=/\w))\b"
    r"(?:/[!-~]*+)?"
    r"|(?<!\w)@\w++|\[[A-Z]{3,4}\]|</?[a-z]{1,4}(?: /)?>|&[a-z]{2,6};"
)
"""This matches a link, an address, a handle, a little HTML, or a model's token such as [UNK]."""
