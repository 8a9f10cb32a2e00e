// Whether a server runs with the parameters that it was given.
import type { Labels } from '../../../core/manifest';
import { sqlText } from './psql';

/** The operator writes a hash into the file, so a server that has read the file knows it too. */
const HASH = 'cnpg.config_sha256';

// `pg_file_settings` has the same error for a value that is invalid and one that needs a restart.
export function unappliedQuery(wanted: Labels): string {
  return `WITH file AS MATERIALIZED (SELECT lower(name) AS name, setting, error FROM pg_file_settings),
    restarts AS MATERIALIZED (SELECT lower(name) AS name FROM pg_settings WHERE pending_restart),
    wanted AS (SELECT lower(key) AS name, value FROM json_each_text(${sqlText(JSON.stringify(wanted))})),
    loaded AS (SELECT NOT EXISTS (SELECT FROM file
      WHERE name = '${HASH}' AND setting IS DISTINCT FROM current_setting(name, true)) AS is_so),
    verdicts AS (
      SELECT wanted.name, CASE
        WHEN file.name IS NULL THEN 'file'
        WHEN error LIKE 'unrecognized%' THEN 'correction'
        WHEN NOT is_so THEN 'reload'
        WHEN error IS NOT NULL AND wanted.name NOT IN (TABLE restarts) THEN 'correction'
      END AS awaits
      FROM loaded, wanted LEFT JOIN file ON file.name = wanted.name AND setting = value
      UNION SELECT name, 'restart' FROM restarts)
    SELECT coalesce(json_agg(verdicts ORDER BY name), '[]') FROM verdicts WHERE awaits IS NOT NULL`;
}
