// Adding numbers that are written as text, with every digit: in JavaScript's own, 0.1 + 0.2 is not 0.3.

export function sum(texts) {
  const terms = texts.map(scaled);
  const places = terms.reduce((most, term) => Math.max(most, term.places), 0);
  const total = terms.reduce((sofar, term) => sofar + term.units * 10n ** BigInt(places - term.places), 0n);
  const digits = String(total < 0n ? -total : total).padStart(places + 1, "0");
  const point = digits.length - places;
  return `${total < 0n ? "-" : ""}${digits.slice(0, point)}${places ? "." : ""}${digits.slice(point)}`;
}

function scaled(text) {
  const [mantissa, exponent = 0] = text.toLowerCase().split("e");
  const [whole, fraction = ""] = mantissa.split(".");
  return { units: BigInt(whole + fraction), places: fraction.length - Number(exponent) };
}
