// The library below refuses to load unless this has come first.
import 'reflect-metadata';

import * as x509 from '@peculiar/x509';
import { createPrivateKey, webcrypto } from 'node:crypto';

const P256 = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const TEN_YEARS = 3650 * 86_400_000;

/** A CA's own certificate with a later end. Whoever trusts the one accepts what the other signs. */
export async function prolonged(certificate: string, key: string, now: Date): Promise<string> {
  const old = new x509.X509Certificate(certificate);
  const der = createPrivateKey(key).export({ type: 'pkcs8', format: 'der' });
  const renewed = await x509.X509CertificateGenerator.create({
    subject: old.subjectName,
    issuer: old.subjectName,
    notBefore: old.notBefore,
    notAfter: new Date(now.getTime() + TEN_YEARS),
    extensions: old.extensions,
    publicKey: old.publicKey,
    signingKey: (await webcrypto.subtle.importKey('pkcs8', der, P256, false, [
      'sign',
    ])) as CryptoKey,
    signingAlgorithm: P256,
  });
  return `${renewed.toString('pem')}\n`;
}
