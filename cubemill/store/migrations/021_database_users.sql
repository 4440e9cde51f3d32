-- The read-only Postgres logins that Cubemill has made. Roles belong to the server and not to this database, so after
-- a restore a name may be another's: a role is ours only if it has the comment that is stored here.
CREATE TABLE cubemill.db_users (
    name text PRIMARY KEY,
    comment text NOT NULL,
    projects text[],  -- NULL for all
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
