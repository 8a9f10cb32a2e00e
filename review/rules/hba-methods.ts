// What it means for a login that another line of pg_hba.conf decides it.
import type { HbaRule } from '../../upstream/postgres/hba';
import type { Risk } from '../change';
import { REPLICATION, type Shift, transportOf } from './hba-logins';

/** `says` goes on from "logins of app to any database". */
export interface Effect {
  readonly risk: Risk;
  readonly says: string;
}

const PASSWORD = "the role's password";

/** What the client must have. */
const CREDENTIALS: Readonly<Record<string, string>> = {
  'scram-sha-256': PASSWORD,
  md5: PASSWORD,
  password: PASSWORD,
  ldap: 'a password that LDAP knows',
  radius: 'a password that RADIUS knows',
  pam: 'a password that PAM knows',
  gss: 'a Kerberos ticket',
  oauth: 'an OAuth token',
  ident: 'an ident server on the client',
  peer: 'a system user of that name',
};

export const takesPassword = ({ method }: HbaRule): boolean =>
  method === 'trust' || CREDENTIALS[method] === PASSWORD;

/** 1 for any certificate of the CA, and 2 for one that names the user. */
function certificateLevel({ method, options }: HbaRule): number {
  const asked = method === 'cert' ? 'verify-full' : options.get('clientcert');
  return asked === 'verify-full' ? 2 : Number(asked === 'verify-ca' || asked === '1');
}

const isOpen = (rule: HbaRule): boolean =>
  ['trust', 'ident'].includes(rule.method) && certificateLevel(rule) < 2;

const encryptsLdap = ({ options }: HbaRule): boolean =>
  options.get('ldaptls') === '1' || options.get('ldapscheme') === 'ldaps';

function sendsPassword({ method }: HbaRule, { login }: Shift): boolean {
  const passesItOn = ['ldap', 'radius', 'pam', 'oauth'].includes(method);
  return method === 'password' || (passesItOn && transportOf(login) === 'plain');
}

/** The closing lines that stand for "no line matches" have this option, which no real one can. */
export const UNWRITTEN = new Map([['unwritten', '']]);

function exposure(shift: Shift, storesMd5: boolean): string | undefined {
  const { was, is, login } = shift;
  const [old, next] = [certificateLevel(was), certificateLevel(is)];
  if (is.method === 'reject' || (was.method === 'trust' && old === 0)) return undefined;
  if (isOpen(is) && (was.method !== is.method || next < old)) {
    const who = next > 0 ? 'whoever has any certificate of the CA' : 'whoever can connect';
    const role = login[2]?.some(({ text }) => text) ? 'that role' : 'any role, even a superuser';
    return `need no password: ${who} gets in as ${role}`;
  }
  if (was.method === 'reject' && was.options !== UNWRITTEN) return 'are no longer rejected';
  if (next < old) return `no longer need a client certificate${next ? ' in their own name' : ''}`;
  if (sendsPassword(is, shift) && !sendsPassword(was, shift)) {
    return 'send the password in clear text, instead of proving that they know it';
  }
  if (was.method === 'ldap' && is.method === 'ldap' && encryptsLdap(was) && !encryptsLdap(is)) {
    return 'have their password passed to the LDAP server without TLS';
  }
  const allowsMd5 = storesMd5 && was.method === 'scram-sha-256' && is.method === 'md5';
  return allowsMd5 ? 'accept MD5, with which a stolen hash is as good as the password' : undefined;
}

function disruption({ was, is }: Shift, storesMd5: boolean): string | undefined {
  if (was.method === 'reject') return undefined;
  if (is.method === 'reject') {
    return is.options === UNWRITTEN ? 'match no line any more, and are rejected' : 'are rejected';
  }
  const needs = (what: string): string => `need ${what}, and clients without it cannot log in`;
  if (certificateLevel(is) > certificateLevel(was)) return needs("the user's client certificate");
  const credential = CREDENTIALS[is.method];
  if (credential && credential !== CREDENTIALS[was.method]) return needs(credential);
  return storesMd5 && is.method === 'scram-sha-256' && was.method !== is.method
    ? 'need SCRAM, so a role whose password is stored as MD5 cannot log in until it is set again'
    : undefined;
}

function optionsText({ options }: HbaRule): string {
  return JSON.stringify([...options].filter(([name]) => name !== 'clientcert').sort());
}

function doubt({ was, is, login }: Shift): string | undefined {
  if (is.method === 'reject') return undefined;
  if (was.method === 'reject') {
    // A standby's line is an everyday one, and only roles with REPLICATION can use it.
    const isStrong = ['scram-sha-256', 'md5', 'cert'].includes(is.method);
    return isStrong && login[1]?.includes(REPLICATION) ? undefined : `are let in by ${is.method}`;
  }
  if (optionsText(was) !== optionsText(is)) {
    return `are checked with other options of ${is.method}, which may change who gets in`;
  }
  if (was.method === is.method || is.method === 'md5') return undefined;
  return is.method === 'scram-sha-256'
    ? 'need SCRAM, which fails for an old client, or a password that is still stored as MD5'
    : `are checked by ${is.method} instead of ${was.method}`;
}

/** None if the change is harmless. `storesMd5` tells how the server hashes a new password. */
export function effectsOf(shift: Shift, storesMd5: boolean): Effect[] {
  const effect = (risk: Risk, says: string | undefined): Effect[] => (says ? [{ risk, says }] : []);
  const known = [
    ...effect('disruption', disruption(shift, storesMd5)),
    ...effect('exposure', exposure(shift, storesMd5)),
  ];
  return known.length > 0 ? known : effect('not-assessed', doubt(shift));
}
