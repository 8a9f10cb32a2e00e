// pg_ident.conf, as PostgreSQL 13 to 18 read it.
import { type Field, isFile, type Line, patternFault, readLines, type Token } from './auth-file';

export interface Mapping {
  readonly map: string;
  /** The name that the certificate, Kerberos or the operating system vouches for. */
  readonly systemUser: Token;
  readonly role: Token;
}

/** PostgreSQL ignores what follows the third field. */
function parseMapping(fields: readonly Field[], major: number): Mapping | string | undefined {
  const [map, systemUser, role] = fields;
  if (!map || !systemUser || !role) {
    return 'lacks a field; write the map, the system user and the role, as in "staff alice app"';
  }
  if ([...map, ...systemUser, ...role].some(isFile)) return undefined;
  if (map.length + systemUser.length + role.length > 3) {
    return 'has a list; write one line for each name, or put a name with commas in double quotes';
  }
  const fault = patternFault(major >= 16 ? [...systemUser, ...role] : systemUser, major);
  return fault ?? { map: map[0].text, systemUser: systemUser[0], role: role[0] };
}

export function parseIdent(items: readonly string[], major: number): Line<Mapping>[] {
  return readLines(items, major, (fields) => parseMapping(fields, major));
}
