"""The signs that offices write around a number: `₹ 450/-`, `7,25 €`, `(50.00)`, `5,50-`, `85%`."""

from typing import NamedTuple

import polars as pl

from cubemill.ingestion.parse.digits import with_ascii_digits

# Only these words are currencies. Any other, as in `5 KGS` or `12 LAC`, may change what the number means.
_CURRENCY_WORDS = (
    r"rs\.?|re\.?|रु\.?|रू\.?|kr\.?|zł|kč|tk\.?|ksh|rp\.?|"
    "aed|aud|bdt|brl|cad|chf|cny|czk|dkk|eur|gbp|idr|inr|jpy|kes|lkr|mxn|ngn|nok|npr|nzd|pkr|pln|sar|sek|sgd|usd|zar"
)
_CURRENCY = rf"(?i:{_CURRENCY_WORDS}|[A-Z]{{0,2}}\p{{Sc}})"
_SAME_CURRENCY = {
    **dict.fromkeys(["₹", "₨", "RS", "RE", "रु", "रू"], "INR"),
    **dict.fromkeys(["$", "US$"], "USD"),
    "€": "EUR",
    "£": "GBP",
}
_MINUS = "[-\u2212\u2013]"
_SIGNED = (
    rf"\A(?<before>[(+\s]*{_MINUS}?)\s*(?<prefix>{_CURRENCY})?\s*(?<inside>[(+]?{_MINUS}?)\s*"
    r"(?<digits>[.,]?[0-9](?:.*[0-9])?[.,]?)\s*"
    rf"(?<closed>\)?{_MINUS}?)\s*(?:(?<percent>[%\u066a\uff05])|(?<suffix>{_CURRENCY}))?\s*(?<after>\)?{_MINUS}?)\z"
)
# What may be left of the four places for a sign, with `n` for the number.
_SIGNS = {"n": "", "+n": "", "-n": "-", "n-": "-", "(n)": "-"}
# The dash in `500/-` and `500,-` says that there are no paise or cents. It is no minus.
_NO_CENTS = rf"([0-9])(?:\s*/\s*(?:{_MINUS}|=)|([.,]){_MINUS}{{1,2}})(\s*(?:{_CURRENCY})?\)?)\z"
_MORE_THAN_DIGITS = r"[^0-9.,-]|.-"


class BareNumbers(NamedTuple):
    """Numbers, and the signs that have been taken off them."""

    texts: pl.Series  # ASCII digits and separators, perhaps after a minus; null if the cell is no number
    currencies: pl.Series | None = None  # as written
    is_percent: pl.Series | None = None


def without_signs(cells: pl.Series) -> BareNumbers:
    if not cells.str.contains(_MORE_THAN_DIGITS).any():
        return BareNumbers(cells)
    texts = with_ascii_digits(cells).str.replace(_NO_CENTS, "${1}${2}${3}")
    parts = texts.str.extract_groups(_SIGNED).struct.unnest()
    signs = pl.concat_str("before", "inside", pl.lit("n"), "closed", "after")
    sign = signs.str.replace_all(r"\s", "").str.replace_all(_MINUS, "-").replace_strict(_SIGNS, default=None)
    has_one_unit = pl.sum_horizontal(pl.col("prefix", "suffix", "percent").is_not_null()) <= 1
    found = parts.select(
        texts=pl.when(has_one_unit).then(sign + pl.col("digits")),
        currencies=pl.coalesce("prefix", "suffix"),
        is_percent=pl.col("percent").is_not_null(),
    )
    return BareNumbers(*found.get_columns())


def currency_code(written: str) -> str:
    """One name for all the ways to write a currency: `INR` for `₹`, `Rs.` and `inr`."""
    name = written.strip().upper().removesuffix(".")
    return _SAME_CURRENCY.get(name, name)
