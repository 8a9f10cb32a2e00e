// What must be known of a table to write rows back into it.
import type { TableName } from '../../session/tables';
import { sqlText } from '../sql/psql';

export interface Column {
  readonly name: string;
  readonly type: string;
  readonly number: number;
  /** Of an enum, or of an array or a domain of one: each label with its OID. */
  readonly labels: readonly string[];
  readonly isGenerated: boolean;
  /** No UPDATE may set it. */
  readonly isAlwaysIdentity: boolean;
}

export interface UniqueIndex {
  readonly name: string;
  /** It has plain columns that are never null, and covers every row. */
  readonly isKey: boolean;
  readonly hasEqualNulls: boolean;
  readonly predicate?: string;
  readonly parts: readonly { readonly expression: string; readonly equals: string }[];
}

/** One end of a foreign key. */
export interface End {
  readonly qualified: string;
  readonly isPartitioned: boolean;
  readonly isUnlogged: boolean;
  /** Quoted. */
  readonly columns: readonly string[];
}

export interface ForeignKey {
  readonly name: string;
  readonly child: End;
  readonly parent: End;
  /** For each column, the operators between a parent and a child, and between two parents. */
  readonly equals: readonly string[];
  readonly parentEquals: readonly string[];
  readonly isValidated: boolean;
  readonly hasPeriod: boolean;
}

export interface Described extends TableName {
  readonly number: number;
  readonly oid: number;
  readonly filenode: number;
  /** It, and the partitioned tables above it. */
  readonly lineage: readonly string[];
  readonly owner: string;
  readonly rowSecurity: boolean;
  readonly forced: boolean;
  readonly columns: readonly Column[];
  /** The primary key first. */
  readonly uniques: readonly UniqueIndex[];
  readonly hasExclusion: boolean;
  readonly foreignKeys: readonly ForeignKey[];
  /** For the triggers and rules that `session_replication_role` does not set as undo needs them. */
  readonly switches: readonly { readonly before: string; readonly after: string }[];
}

const operator = (
  oid: string,
): string => `(SELECT format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname)
  FROM pg_operator o WHERE o.oid = ${oid})`;

const each = (list: string, value: string): string =>
  `ARRAY(SELECT ${value} FROM unnest(${list}) WITH ORDINALITY u(item, n) ORDER BY n)`;

const end = (table: string, columns: string): string => `(SELECT jsonb_build_object(
    'qualified', e.oid::regclass::text, 'isPartitioned', e.relkind = 'p', 'isUnlogged', e.relpersistence = 'u',
    'columns', ${each(columns, '(SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = e.oid AND attnum = item)')})
  FROM pg_class e WHERE e.oid = ${table})`;

const UNIQUES = `ARRAY(SELECT jsonb_build_object(
    'name', (SELECT relname FROM pg_class WHERE oid = indexrelid),
    'isKey', indpred IS NULL AND indexprs IS NULL AND NOT EXISTS (SELECT FROM pg_attribute
      WHERE attrelid = c.oid AND attnum = ANY (indkey[0:indnkeyatts - 1]) AND NOT attnotnull),
    'hasEqualNulls', coalesce(to_jsonb(pg_index) -> 'indnullsnotdistinct', 'false'),
    'predicate', pg_get_expr(indpred, indrelid),
    'parts', ARRAY(SELECT jsonb_build_object(
        'expression', pg_get_indexdef(indexrelid, k + 1, false), 'equals', ${operator('amopopr')})
      FROM generate_series(0, indnkeyatts - 1) k JOIN pg_opclass ON pg_opclass.oid = indclass[k]
      JOIN pg_amop ON (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (opcfamily, opcintype, opcintype, 3)
      ORDER BY k))
  FROM pg_index WHERE indrelid = c.oid AND indisunique AND indisvalid AND NOT indisexclusion
  ORDER BY indisprimary DESC, indisreplident DESC, indexrelid)`;

const FOREIGN_KEYS = `ARRAY(SELECT jsonb_build_object('name', conname,
    'child', ${end('conrelid', 'conkey')}, 'parent', ${end('confrelid', 'confkey')},
    'equals', ${each('conpfeqop', operator('item'))}, 'parentEquals', ${each('conppeqop', operator('item'))},
    'isValidated', convalidated, 'hasPeriod', coalesce(to_jsonb(k) -> 'conperiod', 'false'))
  FROM pg_constraint k WHERE contype = 'f' AND conparentid = 0
    AND (conrelid = ANY (lineage) OR confrelid = ANY (lineage)))`;

/** A deferrable unique constraint is checked by a trigger, which has to go on firing. */
const SWITCHES = `ARRAY(SELECT jsonb_build_object(
    'before', format('ALTER TABLE ONLY %s %s %s %I', c.oid::regclass,
      CASE state WHEN 'O' THEN 'ENABLE ALWAYS' ELSE 'DISABLE' END, kind, name),
    'after', format('ALTER TABLE ONLY %s ENABLE %s %s %I', c.oid::regclass,
      CASE state WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END, kind, name))
  FROM (SELECT 'TRIGGER', tgname, tgenabled FROM pg_trigger WHERE tgrelid = c.oid AND
      CASE WHEN tgfoid = 'unique_key_recheck'::regproc THEN tgenabled = 'O' ELSE tgenabled IN ('A', 'R') END
    UNION ALL SELECT 'RULE', rulename, ev_enabled FROM pg_rewrite
      WHERE ev_class = c.oid AND ev_enabled IN ('A', 'R')) s(kind, name, state))`;

/** Each is found by its OID, which survives a new name, or else by its name. */
export function describeQuery(
  wanted: readonly { number: number; oid: number; qualified?: string }[],
): string {
  const list = wanted.map(({ number, oid, qualified }) => ({ number, oid, qualified }));
  return `SELECT to_jsonb(ARRAY(SELECT jsonb_strip_nulls(jsonb_build_object(
      'number', number, 'oid', c.oid::int8, 'filenode', pg_relation_filenode(c.oid)::int8,
      'qualified', c.oid::regclass::text, 'schema', nspname, 'name', relname,
      'lineage', lineage::regclass[]::text[],
      'owner', pg_get_userbyid(relowner),
      'rowSecurity', relrowsecurity, 'forced', relrowsecurity AND relforcerowsecurity,
      'columns', ARRAY(SELECT jsonb_build_object('name', attname, 'number', attnum,
          'type', format_type(atttypid, atttypmod),
          'labels', ARRAY(SELECT e.oid || enumlabel FROM pg_type t JOIN pg_enum e
            ON enumtypid IN (t.oid, typelem, typbasetype) WHERE t.oid = atttypid),
          'isGenerated', attgenerated <> '', 'isAlwaysIdentity', attidentity = 'a')
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
      'hasExclusion', EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisexclusion),
      'uniques', ${UNIQUES}, 'foreignKeys', ${FOREIGN_KEYS}, 'switches', ${SWITCHES}))
    FROM jsonb_to_recordset(${sqlText(JSON.stringify(list))}) AS w(number int, oid oid, qualified text)
    JOIN pg_class c ON c.relkind = 'r'
      AND c.oid = coalesce((SELECT oid FROM pg_class WHERE oid = w.oid), to_regclass(qualified))
    JOIN pg_namespace n ON n.oid = relnamespace,
    LATERAL (SELECT c.oid || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(c.oid) WHERE relid <> c.oid)) l(lineage)
    ORDER BY number));`;
}
