//! The SQL of the schema, and of the statements that write to it.

/// Text is kept as bytes, since PostgreSQL's `text` cannot hold NUL. An erased row has no project.
pub const SCHEMA: &str = "
    SELECT pg_advisory_xact_lock(hashtext('memcore'));
    CREATE TABLE IF NOT EXISTS memcore_marks \
        (format integer NOT NULL, sequence bigint NOT NULL, last_id bigint NOT NULL);
    CREATE TABLE IF NOT EXISTS memcore_rows (
        id bigint PRIMARY KEY, sequence bigint NOT NULL, project bigint, \
        text bytea, fields text, trace text, vectors bytea);
    CREATE INDEX IF NOT EXISTS memcore_rows_sequence ON memcore_rows (sequence);
    CREATE INDEX IF NOT EXISTS memcore_rows_project ON memcore_rows (project);
    CREATE TABLE IF NOT EXISTS memcore_state \
        (key text COLLATE \"C\" PRIMARY KEY, value text NOT NULL);";

pub const HAS_SCHEMA: &str = "SELECT to_regclass('memcore_marks') IS NOT NULL";

/// `ANALYZE` would copy texts into the catalogue, where erasure does not reach. Restating a
/// column's type drops what it has copied already.
pub const DISABLE_STATISTICS: &str = "
    ALTER TABLE memcore_rows \
        ALTER text TYPE bytea, ALTER fields TYPE text, \
        ALTER trace TYPE text, ALTER vectors TYPE bytea,
        ALTER text SET STATISTICS 0, ALTER fields SET STATISTICS 0, \
        ALTER trace SET STATISTICS 0, ALTER vectors SET STATISTICS 0;
    ALTER TABLE memcore_state ALTER value TYPE text, ALTER value SET STATISTICS 0;";

pub const HAS_STATISTICS: &str = "SELECT attstattarget IS DISTINCT FROM 0 FROM pg_attribute \
    WHERE attrelid = 'memcore_rows'::regclass AND attname = 'text'";

/// Takes the sequence number, and then an array for each column.
pub const PUT_ROWS: &str = "
    INSERT INTO memcore_rows
    SELECT id, $1, project, text, fields, trace, vectors
    FROM unnest($2::bigint[], $3::bigint[], $4::bytea[], $5::text[], $6::text[], $7::bytea[]) \
        AS given (id, project, text, fields, trace, vectors)
    ON CONFLICT (id) DO UPDATE SET (sequence, project, text, fields, trace, vectors)
        = (excluded.sequence, excluded.project, excluded.text, excluded.fields, excluded.trace, \
            excluded.vectors)";

/// Takes an array of keys and one of values. A null value erases its key.
pub const PUT_STATE: &str = "
    WITH given AS (SELECT * FROM unnest($1::text[], $2::text[]) AS given (key, value)),
    erased AS (DELETE FROM memcore_state WHERE key IN (SELECT key FROM given WHERE value IS NULL))
    INSERT INTO memcore_state SELECT * FROM given WHERE value IS NOT NULL \
        ON CONFLICT (key) DO UPDATE SET value = excluded.value";
