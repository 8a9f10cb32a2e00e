// The library below refuses to load unless this has come first.
import 'reflect-metadata';
import * as x509 from '@peculiar/x509';
import { createPrivateKey, createPublicKey, generateKeyPairSync, webcrypto } from 'node:crypto';

interface CertificateRequest {
  readonly commonName: string;
  readonly use: 'ca' | 'server' | 'client' | 'both';
  /** @default the common name */
  readonly hosts?: readonly string[];
  readonly notBefore: Date;
  readonly notAfter: Date;
  /** Renewing with the same key keeps valid whatever the old certificate signed. */
  readonly key?: string;
}

const P256 = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const TEN_YEARS = 3650 * 86_400_000;

function extensions({
  use,
  commonName,
  hosts = [commonName],
}: CertificateRequest): x509.Extension[] {
  const { digitalSignature, keyCertSign, cRLSign } = x509.KeyUsageFlags;
  if (use === 'ca') {
    return [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(digitalSignature | keyCertSign | cRLSign, true),
    ];
  }
  const sides = use === 'both' ? (['server', 'client'] as const) : [use];
  return [
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.KeyUsagesExtension(digitalSignature, true),
    new x509.ExtendedKeyUsageExtension(sides.map((side) => x509.ExtendedKeyUsage[`${side}Auth`])),
    new x509.SubjectAlternativeNameExtension(
      hosts.map((value) => ({ type: 'dns' as const, value })),
    ),
  ];
}

export async function selfSigned(
  request: CertificateRequest,
): Promise<{ certificate: string; key: string }> {
  const key = request.key
    ? createPrivateKey(request.key)
    : generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey;
  const { subtle } = webcrypto;
  const publicDer = createPublicKey(key).export({ type: 'spki', format: 'der' });
  const privateDer = key.export({ type: 'pkcs8', format: 'der' });
  const keys = {
    publicKey: await subtle.importKey('spki', publicDer, P256, true, ['verify']),
    privateKey: await subtle.importKey('pkcs8', privateDer, P256, false, ['sign']),
  } as CryptoKeyPair;
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: [{ CN: [request.commonName] }],
    notBefore: request.notBefore,
    notAfter: request.notAfter,
    signingAlgorithm: P256,
    keys,
    extensions: [
      ...extensions(request),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return {
    certificate: `${certificate.toString('pem')}\n`,
    // The form of key that CloudNativePG signs with.
    key: key.export({ type: 'sec1', format: 'pem' }).toString(),
  };
}

/** A CA's own certificate with a later end. Whoever trusts the one accepts what the other signs. */
export async function renewedCa(certificate: string, key: string, now: Date): Promise<string> {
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
