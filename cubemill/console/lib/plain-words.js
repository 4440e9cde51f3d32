// The service's messages name a setting as the API does. On screen, it goes by the label of its field.

/** `labels` has a label for each name. A name that is also a plain word is replaced only where it begins the message. */
export function inPlainWords(message, labels) {
  const names = /"[^"]*"|'[^' ]*'|\S*[/{]\S*|\bFULL\b|[a-z]+(?:[._][a-z0-9]+|\[\d+\])*/g; // quoted texts and paths are left alone
  return message.replace(names, (name, offset) => {
    const isName = offset === 0 || /[._['A-Z]/.test(name);
    return isName && Object.hasOwn(labels, name) ? `“${labels[name]}”` : name;
  });
}
