// A kept Secret is an ordinary age file, so `age --decrypt` opens it without Keelson.
import * as z from 'zod';
import type { SecretRequest } from '../../constructs/base/generated-secret';
import type { Labels } from '../../core/manifest';
import { UserError } from '../../core/problem';

export const PRIVATE_KEY_VARIABLE = 'KEELSON_RECOVERY_KEY';

const content = z.object({
  version: z.literal(1),
  namespace: z.string(),
  name: z.string(),
  values: z.record(z.string(), z.string()),
});

/** The variable may hold a whole file of `age-keygen`, comments and older keys included. */
export function privateKeys(): string[] {
  return process.env[PRIVATE_KEY_VARIABLE]?.match(/AGE-SECRET-KEY-[-0-9A-Z]+/g) ?? [];
}

export async function encrypt(
  { namespace, name, recoveryKey = '' }: SecretRequest,
  values: Labels,
): Promise<string> {
  const { armor, Encrypter } = await import('age-encryption');
  const encrypter = new Encrypter();
  try {
    encrypter.addRecipient(recoveryKey);
  } catch {
    throw new UserError('recoveryKey: its checksum is wrong; copy the public key again');
  }
  const text = JSON.stringify({ version: 1, namespace, name, values });
  return armor.encode(await encrypter.encrypt(text));
}

/** Undefined if no key opens it, or it is another Secret. The library's errors may quote a key. */
export async function decrypt(
  { namespace, name }: SecretRequest,
  file: string,
  keys: readonly string[],
): Promise<Labels | undefined> {
  const { armor, Decrypter } = await import('age-encryption');
  try {
    const decrypter = new Decrypter();
    for (const key of keys) decrypter.addIdentity(key);
    const found = content.parse(JSON.parse(await decrypter.decrypt(armor.decode(file), 'text')));
    return found.namespace === namespace && found.name === name ? found.values : undefined;
  } catch {
    return undefined;
  }
}
