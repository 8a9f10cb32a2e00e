import type { Access } from '../../session/analytics';
import { USER, USER_ID, WRITE_GRANTS } from './analytics-sql';
import { block, sqlName, sqlNames, sqlText } from './psql';

/** Takes over what the user owned in the source. Its comment holds the copy's record. */
export const COPY_OWNER = 'keelson_copy';

/** Resets what the user was given in the source, and removes the source's credentials. */
export function resetUser({ database, schemas, readOnly }: Access): string {
  const disown = `
    ALTER ROLE ${USER} NOSUPERUSER NOCREATEDB NOCREATEROLE NOREPLICATION;
    FOR found_one IN SELECT roleid::regrole, grantor::regrole FROM pg_auth_members
      WHERE member = ${USER_ID} AND roleid <> 'pg_read_all_data'::regrole
    LOOP
      EXECUTE format('REVOKE %s FROM ${USER} %s CASCADE', found_one.roleid,
        CASE WHEN current_setting('server_version_num')::int >= 160000
          THEN 'GRANTED BY ' || found_one.grantor END);
    END LOOP;`;
  return block(`DECLARE found_one record; BEGIN
    ${readOnly ? disown : ''}
    FOR found_one IN SELECT datname FROM pg_db_role_setting
      JOIN pg_database ON oid = setdatabase WHERE setrole = ${USER_ID}
    LOOP
      EXECUTE format('ALTER ROLE ${USER} IN DATABASE %I RESET ALL', found_one.datname);
    END LOOP;
    ALTER ROLE ${USER} RESET ALL;
    -- pg_read_all_data covers the catalogs too, and these hold production's credentials.
    FOR found_one IN SELECT rolname FROM pg_authid
      WHERE rolpassword IS NOT NULL AND oid <> ${USER_ID}
    LOOP
      EXECUTE format('ALTER ROLE %I PASSWORD NULL', found_one.rolname);
    END LOOP;
    UPDATE pg_subscription SET subconninfo = '', subenabled = false;
    ALTER ROLE ${USER} SET default_transaction_read_only = ${readOnly && schemas.length === 0};
    GRANT CONNECT, TEMPORARY ON DATABASE ${sqlName(database)} TO ${USER};
  END`);
}

/** An expression that yields the DROP statement for a row of `pg_user_mappings`. */
export function dropUserMapping(row: string): string {
  return `format('DROP USER MAPPING FOR %s SERVER %I',
    CASE ${row}.umuser WHEN 0 THEN 'PUBLIC' ELSE quote_ident(${row}.usename) END, ${row}.srvname)`;
}

/** Revokes every way to write in one database. DROP OWNED would also drop row security policies. */
export const REVOKE_WRITES = block(`DECLARE found_one record; BEGIN
  REASSIGN OWNED BY ${USER} TO ${COPY_OWNER};
  -- Only its grantor can revoke a grant that was passed on, but it falls with the grant option.
  FOR found_one IN SELECT * FROM (${WRITE_GRANTS}) grants WHERE grantable AND NOT owned LOOP
    EXECUTE format('REVOKE GRANT OPTION FOR %s ON %s FROM %s CASCADE',
      found_one.privilege, found_one.object, found_one.grantee);
  END LOOP;
  FOR found_one IN SELECT * FROM (${WRITE_GRANTS}) grants WHERE usable LOOP
    EXECUTE format('REVOKE %s ON %s FROM %s CASCADE',
      found_one.privilege, found_one.object, found_one.grantee);
  END LOOP;
  FOR found_one IN SELECT * FROM (${WRITE_GRANTS}) grants WHERE usable LOOP
    RAISE '% keeps % on % in database %; revoke it in the source',
      found_one.grantee, found_one.privilege, found_one.object, current_database();
  END LOOP;
  -- A mapping holds a password for another server, and is a way to write there.
  FOR found_one IN SELECT srvname, usename, umuser FROM pg_user_mappings LOOP
    EXECUTE ${dropUserMapping('found_one')};
  END LOOP;
  -- They would write elsewhere on the user's behalf, or fail trying and take its DDL along.
  FOR found_one IN SELECT evtname FROM pg_event_trigger e WHERE NOT EXISTS (
    SELECT FROM pg_depend WHERE classid = e.tableoid AND objid = e.oid AND deptype = 'e')
  LOOP
    EXECUTE format('ALTER EVENT TRIGGER %I DISABLE', found_one.evtname);
  END LOOP;
END`);

/** A prepared transaction that came with the backup would hold its locks forever. */
export const ROLL_BACK_PREPARED = `SELECT format('ROLLBACK PREPARED %L', gid)
  FROM pg_prepared_xacts WHERE database = current_database() \\gexec`;

/**
 * Replaces the schemas with empty ones, in one transaction. Prints the views in other schemas that
 * CASCADE dropped. Rolls back if it would drop a table or a column in another schema.
 */
export function emptySchemas(schemas: readonly string[]): string {
  if (schemas.length === 0) return '';
  const outside = `SELECT attrelid, attnum, relkind IN ('r', 'p') AS stored,
      attrelid::regclass::text AS name
    FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
    JOIN pg_namespace n ON n.oid = relnamespace
    WHERE attnum > 0 AND NOT attisdropped AND relkind IN ('r', 'p', 'v', 'm')
      AND relpersistence <> 't' AND nspname <> ALL (${sqlNames(schemas)})`;
  const names = schemas.map(sqlName);
  return `BEGIN;
    CREATE TEMPORARY TABLE lost ON COMMIT DROP AS ${outside};
    DROP SCHEMA IF EXISTS ${names.join(', ')} CASCADE;
    DELETE FROM lost USING pg_attribute a
    WHERE (a.attrelid, a.attnum) = (lost.attrelid, lost.attnum) AND NOT attisdropped;
    SELECT EXISTS (SELECT FROM lost WHERE stored) AS entangled \\gset
    \\if :entangled
      SELECT 'entangled ' || jsonb_agg(DISTINCT name)::text FROM lost WHERE stored;
      \\quit
    \\endif
    SELECT 'cascaded ' || jsonb_agg(DISTINCT name)::text FROM lost;
    ${names.map((name) => `CREATE SCHEMA ${name} AUTHORIZATION ${USER};`).join('\n')}
    COMMIT;`;
}

export const CREATE_COPY_OWNER = block(`BEGIN
  IF to_regrole(${sqlText(COPY_OWNER)}) IS NULL THEN
    CREATE ROLE ${COPY_OWNER} NOLOGIN IN ROLE pg_read_all_data;
  END IF;
END`);
