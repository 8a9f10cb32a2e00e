// The statements that make a side schema and fill it, inside a transaction.
import type { Table, TableCopy, TableName } from '../../session/tables';
import { block, sqlName, sqlText } from './psql';

export interface SideTable extends Pick<Table, 'columns' | 'rowSecurity' | 'forced'> {
  /** With the side schema, and quoted. */
  readonly name: string;
  /** How many come from standard input, or the query that gives them. */
  readonly rows: number | string;
  /** Without one, it stays the superuser's. */
  readonly owner?: string;
}

const NAME_BYTES = 63;

/** Tables that share a name get their schema's as a prefix, and a number if that is not enough. */
export function sideNames(schema: string, tables: readonly TableName[], suffix = ''): string[] {
  const isShared = (names: readonly string[], name: string): boolean =>
    names.indexOf(name) !== names.lastIndexOf(name);
  const own = tables.map(({ name }) => name);
  const names = tables.map((table) =>
    isShared(own, table.name) ? `${table.schema}_${table.name}` : table.name,
  );
  return names.map((name, index) => {
    const fits = !isShared(names, name) && Buffer.byteLength(name + suffix) <= NAME_BYTES;
    const unique = fits ? name : `${[...name].slice(0, 10).join('')}_${index + 1}`;
    return `${sqlName(schema)}.${sqlName(unique + suffix)}`;
  });
}

/** Columns only: constraints, triggers and defaults would tie the copy to the live tables. */
function fill({ name, columns, rows }: SideTable, decoded: boolean): string[] {
  const shape = columns.map((column) => `${sqlName(column.name)} ${column.type}`).join(', ');
  const create = `CREATE ${decoded ? 'UNLOGGED ' : ''}TABLE ${name} (${shape})`;
  if (typeof rows === 'string') return [create, `INSERT INTO ${name} ${rows}`];
  return [
    create,
    `COPY ${name} FROM STDIN`,
    // A pipe that breaks looks like the end of the rows, so they are counted before the commit.
    block(`BEGIN
      IF (SELECT count(*) FROM ${name}) <> ${rows} THEN RAISE 'fewer than ${rows} rows arrived'; END IF;
    END`),
  ];
}

/**
 * A subscriber halts at the first change to a table that it lacks. Logical decoding skips the
 * rewrite that makes a table logged, so the rows become durable unseen, and no write may follow.
 */
function keepFromSubscribers(schema: string, tables: readonly SideTable[]): string[] {
  const refuse = `${schema}.refuse_writes()`;
  return [
    `CREATE FUNCTION ${refuse} RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      RAISE 'a write to this restored table would halt subscribers; read from it, or drop it';
    END $$`,
    ...tables.flatMap(({ name }) => [
      `ALTER TABLE ${name} SET LOGGED`,
      `CREATE TRIGGER refuse_writes BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON ${name}
        EXECUTE FUNCTION ${refuse}`,
      `ALTER TABLE ${name} ENABLE ALWAYS TRIGGER refuse_writes`,
    ]),
  ];
}

/** With no policy, row-level security hides every row from each role that it binds. */
function restrict(schema: string, { name, owner, rowSecurity, forced }: SideTable): string[] {
  const role = owner === undefined ? undefined : sqlName(owner);
  const table = `${sqlText(name)}::regclass`;
  return [
    // Default privileges may have granted what the original never did.
    block(`DECLARE reader text; BEGIN
      FOR reader IN SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_class, aclexplode(relacl) WHERE oid = ${table} AND grantee <> relowner
      LOOP EXECUTE format('REVOKE ALL ON %s FROM %s', ${table}, reader); END LOOP;
    END`),
    rowSecurity && `ALTER TABLE ${name} ENABLE ROW LEVEL SECURITY`,
    forced && `ALTER TABLE ${name} FORCE ROW LEVEL SECURITY`,
    role && `ALTER TABLE ${name} OWNER TO ${role}; GRANT USAGE ON SCHEMA ${schema} TO ${role}`,
    // Otherwise the owner would see an empty table instead of an error.
    role && forced && `REVOKE SELECT ON ${name} FROM ${role}`,
  ].filter((statement) => typeof statement === 'string');
}

export function sideSchemaSql(
  copy: Pick<TableCopy, 'schema' | 'origin'>,
  tables: readonly SideTable[],
  decoded: boolean,
): string[] {
  const schema = sqlName(copy.schema);
  const owner = tables.find((table) => table.owner !== undefined)?.owner;
  return [
    // An event trigger could grant or publish the new tables. The tablespace is the one measured.
    "SET session_replication_role = replica; SET default_tablespace = ''",
    `CREATE SCHEMA ${schema}${owner === undefined ? '' : ` AUTHORIZATION ${sqlName(owner)}`}`,
    `COMMENT ON SCHEMA ${schema} IS ${sqlText(copy.origin)}`,
    ...tables.flatMap((table) => fill(table, decoded)),
    ...(decoded ? keepFromSubscribers(schema, tables) : []),
    ...tables.flatMap((table) => restrict(schema, table)),
  ];
}
