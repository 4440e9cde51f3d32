// What the form asks for each type of source. Any other setting is given as JSON, and the service validates them all.

/**
 * A setting's `path` is its dotted path in `source_config`. The service's default is its `defaultText`, or the first of
 * its `options`. With `when: ["auth.type", "oauth2"]`, it is shown only while `auth.type` is `oauth2`.
 */
const text = (path, label, example, more) => ({ path, label, example, ...more });
const optional = (path, label, defaultText, more) => ({ path, label, defaultText, ...more });
const choice = (path, label, options, more) => ({ path, label, options: Object.entries(options), ...more });
const secret = (name, more) => ({ name, ...more });
const signingIn = (...types) => ({ when: ["auth.type", ...types] });
const paging = (...types) => ({ when: ["pagination.type", ...types] });

const NUMBER = { kind: "number" };
const GLOB = optional("glob", "Files to take", "All known formats, or e.g. *.csv");
const PREFIX = text("prefix", "Folder", "exports/daily");
const BUCKET = text("bucket", "Bucket", "school-exports");
const ENDPOINT = text("endpoint", "Another server", "https://store.example.org");
const SERVER = [text("host", "Host", "data.example.org"), optional("port", "Port", "The usual", NUMBER)];
const USER = text("username", "User name");
const TREE = [text("path", "Folder", "outgoing"), GLOB];
const TLS = { explicit: "Started after connecting", implicit: "From the first byte", none: "None: in the clear" };
const INCREMENTAL = [
  text("cursor_field", "Cursor field", "changed_at"),
  text("id_field", "Id field", "id"),
  text("look_back", "Look back", "2h", NUMBER),
];

const REQUEST = [
  text("url", "URL", "https://example.org/schools"),
  choice("method", "Method", { GET: "GET", POST: "POST" }),
  choice("auth.type", "Signing in", {
    none: "None", bearer: "Bearer token", basic: "User name and password", oauth2: "OAuth 2",
    auth_url: "A token from another URL",
  }),
  text("auth.token_url", "Token URL", "https://example.org/oauth/token", signingIn("oauth2")),
  text("auth.scope", "Scope", null, signingIn("oauth2")),
  text("auth.url", "Sign-in URL", "https://example.org/sign-in", signingIn("auth_url")),
  optional("auth.token_path", "Path of the token", "token", signingIn("auth_url")),
];
const REQUEST_SECRETS = [
  secret("token", signingIn("bearer")),
  ...["username", "password"].map((name) => secret(name, signingIn("basic"))),
  ...["client_id", "client_secret", "refresh_token"].map((name) => secret(name, signingIn("oauth2"))),
];

const database = (title, table) => ({
  title,
  advice: "Rows of a table, or of a query. With neither, Preview lists the tables. Nothing is written to the database.",
  hasRecords: true,
  hasTables: true,
  isImmutable: true,
  settings: [
    ...SERVER,
    choice("tls", "TLS", { "": "On, except on loopback", true: "On", false: "None: in the clear" }, { kind: "flag" }),
    text("database", "Database", "schools"),
    text("user", "User name"),
    text("table", "Table", table),
    text("query", "Or a query", "SELECT * FROM attendance WHERE grade <= 8", { isLong: true }),
    ...INCREMENTAL,
  ],
  secrets: [secret("password")],
});

/** `hasRecords`: it gives records, not files. `isImmutable`: its items never change, so `on_change` does not apply. */
export const SOURCE_TYPES = {
  folder: {
    title: "Folder",
    advice: "A folder on the service's machine, below one that CUBEMILL_SOURCE_ALLOWED_PATHS lists.",
    settings: [text("path", "Folder", "/srv/exports"), GLOB],
    secrets: [],
  },
  rest: {
    title: "REST API",
    advice: "Records from a JSON API, page by page. Give a cursor field to take only what is new.",
    hasRecords: true,
    isImmutable: true,
    settings: [
      ...REQUEST,
      text("record_path", "Path of the records", "data"),
      choice("pagination.type", "Pages", {
        "": "Only one", link_header: "By Link header", cursor: "By cursor", page: "By number", offset: "By offset",
      }),
      text("pagination.path", "Next cursor", "meta.next", paging("cursor")),
      text("pagination.param", "Parameter", null, paging("cursor", "page", "offset")),
      ...INCREMENTAL,
    ],
    secrets: REQUEST_SECRETS,
  },
  http: {
    title: "File at a URL",
    advice: "One file, skipped while it is unchanged.",
    settings: [...REQUEST, optional("file_name", "File name", "The URL's own")],
    secrets: REQUEST_SECRETS,
  },
  s3: {
    title: "Amazon S3",
    advice: "Objects in S3, or in a store that works like it.",
    settings: [BUCKET, optional("region", "Region", "us-east-1"), PREFIX, GLOB, ENDPOINT],
    secrets: [secret("access_key_id"), secret("secret_access_key")],
  },
  azblob: {
    title: "Azure Blob Storage",
    advice: "Give a SAS token that may read and list, or the account's key.",
    settings: [text("account", "Account"), text("container", "Container"), PREFIX, GLOB, ENDPOINT],
    secrets: [secret("sas_token"), secret("account_key")],
  },
  gcs: {
    title: "Google Cloud Storage",
    advice: "The secret is the text of a service account's JSON key file.",
    settings: [BUCKET, PREFIX, GLOB, ENDPOINT],
    secrets: [secret("service_account_key", { isLong: true })],
  },
  ftp: {
    title: "FTP",
    advice: "Leave out the user name to log in anonymously.",
    settings: [...SERVER, choice("tls", "TLS", TLS), USER, ...TREE],
    secrets: [secret("password")],
  },
  sftp: {
    title: "SFTP",
    advice: "Give a password or a private key. Confirm the host key with the server's owner.",
    settings: [...SERVER, USER, ...TREE, text("host_key", "Host key", "ssh-ed25519 AAAA…", { isLong: true })],
    secrets: [secret("password"), secret("private_key", { isLong: true }), secret("passphrase")],
  },
  mail: {
    title: "Mailbox",
    advice: "Each attachment is a new file. Mail is neither marked as read nor deleted.",
    isImmutable: true,
    settings: [
      choice("protocol", "Protocol", { imap: "IMAP", pop3: "POP3" }),
      ...SERVER,
      choice("tls", "TLS", { implicit: TLS.implicit, ...TLS }),
      USER,
      optional("folder", "Folder", "INBOX", { when: ["protocol", "imap"] }),
      text("sender", "Sender", "@schools.example.org"),
      text("subject", "Subject contains"),
      text("since", "Earliest day", "2026-03-01"),
      text("until", "Latest day", "2026-03-31"),
      GLOB,
    ],
    secrets: [secret("password")],
  },
  kafka: {
    title: "Kafka",
    advice: "Each message is one JSON record. Put commas between brokers, and between topics.",
    hasRecords: true,
    isImmutable: true,
    settings: [
      text("brokers", "Brokers", "kafka.example.org:9093", { kind: "list" }),
      text("topics", "Topics", "attendance", { kind: "list" }),
      text("topic_pattern", "Or a pattern of topics", "attendance-.*"),
      choice("tls", "TLS", { true: "On", false: "None: in the clear" }, { kind: "flag" }),
      USER,
      choice("sasl_mechanism", "SASL", { PLAIN: "PLAIN", "SCRAM-SHA-256": "SHA-256", "SCRAM-SHA-512": "SHA-512" }),
    ],
    secrets: [secret("password")],
  },
  postgres: database("Postgres", "public.attendance"),
  mysql: database("MySQL or MariaDB", "attendance"),
  extractor: {
    title: "Web site, by browser",
    advice: "It runs a stored extractor; make one with cubemill apply. Add each secret that its steps name.",
    settings: [text("extractor", "Extractor", "portal"), optional("tag", "Tag", "The newest version")],
    secrets: [],
  },
};

/** A source may have no type yet, or one from a connector that the console does not know. */
export const typeOf = (name) => SOURCE_TYPES[name] ?? { title: name ?? "No type", settings: [], secrets: [] };
