import { generateKeyPairSync, randomBytes, X509Certificate } from 'node:crypto';
import {
  S3_KEYS,
  type SecretRecipe,
  URI_PASSWORD_KEY,
} from '../../constructs/base/generated-secret';
import type { Labels } from '../../core/manifest';

type GeneratedRecipe = Exclude<SecretRecipe, { kind: 'copy' | 'external' }>;

const CONNECTION_KEYS = ['DATABASE_URL', 'PGHOST', 'PGUSER', 'PGPASSWORD', 'ca.crt'];
const DAY = 86_400_000;
const VALID_DAYS = 3650;
/** Long enough that any `pulumi up` or `keelson secrets` within a year renews in time. */
export const RENEWAL_DAYS = 365;

export const SECRET_TYPES: Partial<Record<SecretRecipe['kind'], string>> = {
  password: 'kubernetes.io/basic-auth',
  'self-signed': 'kubernetes.io/tls',
};

export function requiredKeys(recipe: SecretRecipe): readonly string[] {
  switch (recipe.kind) {
    case 'password':
      return ['username', 'password'];
    case 'ca':
      return ['ca.crt', 'ca.key'];
    case 'self-signed':
      return ['tls.crt', 'tls.key'];
    case 'admin-key':
      return ['admin.key', 'admin.pub'];
    case 's3-keys':
      return Object.values(S3_KEYS);
    default:
      return 'connection' in recipe && recipe.connection ? CONNECTION_KEYS : recipe.keys;
  }
}

export function expiryOf(values: Labels): Date | undefined {
  const certificate = values['tls.crt'] ?? values['ca.crt'];
  try {
    return certificate ? new Date(new X509Certificate(certificate).validTo) : undefined;
  } catch {
    return undefined;
  }
}

export function daysLeft(expiry: Date, now: Date): number {
  return Math.floor((expiry.getTime() - now.getTime()) / DAY);
}

export function newPassword(): string {
  return randomBytes(24).toString('hex');
}

export function uriPassword(password = ''): Labels {
  return { [URI_PASSWORD_KEY]: encodeURIComponent(password) };
}

/** New values, or with `current` the renewed ones. A given `password` is used as it is. */
export async function generate(
  recipe: GeneratedRecipe,
  now: Date,
  given: { readonly password?: string; readonly current?: Labels },
): Promise<Labels> {
  switch (recipe.kind) {
    case 'password': {
      const password = given.password ?? newPassword();
      return { username: recipe.username, password, ...uriPassword(password) };
    }
    case 's3-keys':
      return {
        [S3_KEYS.id]: randomBytes(10).toString('hex'),
        [S3_KEYS.secret]: randomBytes(24).toString('hex'),
      };
    case 'admin-key': {
      const { privateKey, publicKey } = generateKeyPairSync('ed25519', {
        privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
        publicKeyEncoding: { type: 'spki', format: 'pem' },
      });
      return { 'admin.key': privateKey, 'admin.pub': publicKey };
    }
    default: {
      const prefix = recipe.kind === 'ca' ? 'ca' : 'tls';
      const { selfSigned } = await import('./certificates.js');
      const { certificate, key } = await selfSigned({
        commonName: recipe.commonName,
        use: recipe.kind === 'ca' ? 'ca' : recipe.use,
        // Allows for a node whose clock is behind ours.
        notBefore: new Date(now.getTime() - DAY),
        notAfter: new Date(now.getTime() + VALID_DAYS * DAY),
        key: given.current?.[`${prefix}.key`],
      });
      return { [`${prefix}.crt`]: certificate, [`${prefix}.key`]: key };
    }
  }
}
