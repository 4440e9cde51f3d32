// Where a source reads or a sink writes: its type, that type's settings, and its secrets.

import { allOf, get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { namedField } from "./checked-form.js";
import { settingsEditor } from "./connector-settings.js";
import { credentialsPicker } from "./secrets.js";
import { region, select } from "./widgets.js";

/**
 * `role` is "source" or "sink", and `stored` is that source or sink, or the defaults for a new one.
 * `onConnector(connector)` is told of each type that is chosen. Gives {typeField, settings, secrets, fields()}.
 */
export async function connectionEditor(role, stored, onConnector) {
  const [{ connectors }, allCredentials] = await Promise.all([get("connectors"), allOf("data_credentials", { expand: 1 })]);
  const storedType = stored[`${role}_type`];
  const offered = connectors.filter((each) => role === "source" || each.can_write);
  const type = select(offered.map((each) => [each.name, each.title]), storedType, { onchange: show });
  const othersUsing = (credentials) =>
    ["source", "sink"].flatMap((each) =>
      credentials[`data_${each}s`].filter(({ id }) => each !== role || id !== stored.id).map(({ name }) => name));
  const credentials = credentialsPicker(allCredentials, stored.data_credentials, othersUsing);
  const settings = region();
  const loaded = new Map(); // each type keeps what was typed for it

  async function load(name) {
    const connector = await get(`connectors/${name}`);
    const all = role === "source" ? [...connector.settings, ...connector.file_settings] : connector.settings;
    return { connector, editor: settingsEditor(all, name === storedType ? stored[`${role}_config`] : {}) };
  }

  function show() {
    const name = type.value;
    return settings.show(async () => {
      if (!loaded.has(name)) loaded.set(name, await load(name));
      if (name === type.value) {
        askForSecrets();
        onConnector?.(loaded.get(name).connector);
      }
      return h("div", { onchange: askForSecrets }, loaded.get(name).editor.element);
    });
  }

  function askForSecrets() {
    const { connector, editor } = loaded.get(type.value);
    credentials.askFor([...connector.secrets, ...editor.secrets()]);
  }

  function fields() {
    if (!loaded.has(type.value)) throw new Error("The settings of this type have not been loaded.");
    const config = loaded.get(type.value).editor.config();
    return { [`${role}_type`]: type.value, [`${role}_config`]: config, data_credentials: credentials.value() };
  }

  await show();
  return { typeField: namedField(`${role}_type`, "Type", type), settings: settings.element, secrets: credentials.element, fields };
}
