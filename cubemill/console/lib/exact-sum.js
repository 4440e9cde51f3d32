// Exact addition of decimal numbers given as text. In floating point, 0.1 + 0.2 is not 0.3.

export function sum(texts) {
  const terms = texts.map(scaled);
  const places = terms.reduce((most, term) => Math.max(most, term.places), 0);
  const total = terms.reduce((subtotal, term) => subtotal + term.units * 10n ** BigInt(places - term.places), 0n);
  const digits = String(total < 0n ? -total : total).padStart(places + 1, "0");
  const point = digits.length - places;
  const sign = total < 0n ? "-" : "";
  const fraction = places ? `.${digits.slice(point)}` : "";
  return sign + digits.slice(0, point) + fraction;
}

/** "1.25" becomes {units: 125n, places: 2}. */
function scaled(text) {
  const [mantissa, exponent = 0] = text.toLowerCase().split("e");
  const [whole, fraction = ""] = mantissa.split(".");
  return { units: BigInt(whole + fraction), places: fraction.length - Number(exponent) };
}
