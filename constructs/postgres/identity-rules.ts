import { MAX_CLUSTER_NAME } from '../../core/names';
import { CHOICES, oneOf, RULES, shortName } from '../../core/value-rules';
import { byKind, either, mapOf, required, type Shape } from '../base/check-props';
import { ANNOTATION_RULES, ISSUER_RULES, NAME_RULES } from '../base/common-rules';
import type { DatabaseIdentityProps, ExtraService, ServerTls } from './database-identity';

export const PASSWORD_FORMS = [
  oneOf('generated'),
  { config: required(RULES.configKey) },
  { secret: required(RULES.objectName) },
];

const PASSWORD_RULES = either(
  'use "generated", { config } or { secret }, never a password itself',
  ...PASSWORD_FORMS,
);

export const IDENTITY_RULES: Shape<DatabaseIdentityProps> = {
  ...NAME_RULES,
  name: required(shortName(MAX_CLUSTER_NAME)),
  database: RULES.identifier,
  owner: RULES.identifier,
  ownerPassword: PASSWORD_RULES,
  superuserPassword: PASSWORD_RULES,
  rolePasswords: mapOf(RULES.identifier, PASSWORD_RULES),
  adminKey: RULES.flag,
  tls: byKind<ServerTls>({
    'own-ca': { altNames: [RULES.line] },
    'cert-manager': { issuer: required(ISSUER_RULES), altNames: [RULES.line] },
    secrets: { serverSecret: required(RULES.objectName), caSecret: required(RULES.objectName) },
  }),
  poolers: [shortName(30)],
  services: mapOf<ExtraService>(shortName(30), {
    to: CHOICES.serviceTarget,
    type: CHOICES.serviceType,
    annotations: ANNOTATION_RULES,
  }),
  readFrom: oneOf('replicas', 'any'),
  accountAnnotations: ANNOTATION_RULES,
  clusterDomain: RULES.objectName,
  adopted: {
    cluster: required(shortName(MAX_CLUSTER_NAME)),
    account: RULES.objectName,
    serverCaSecret: RULES.objectName,
    clientCaSecret: RULES.objectName,
  },
};
