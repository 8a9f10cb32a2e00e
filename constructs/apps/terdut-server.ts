import type { Construct } from 'constructs';
import type { SecretKey } from '../../core/manifest';
import { RULES } from '../../core/value-rules';
import { checkProps, required, type Shape } from '../base/check-props';
import { SECRET_KEY_RULES } from '../base/common-rules';
import {
  CONNECTION_RULES,
  type DatabaseConnection,
  type Variables,
} from '../postgres/database-connection';
import { Application, APPLICATION_RULES, type ApplicationProps } from './application';

/** The server's own defaults are not published, so what is left out is passed empty. */
export interface TerdutSettings {
  /** Where users reach it over HTTPS. */
  readonly hostname: string;
  readonly passwordLogin: boolean;
  /** @default all empty */
  readonly sweeper?: {
    /** @default '' */
    readonly staleAfter?: string;
    /** @default '' */
    readonly archiveAfter?: string;
  };
  /** @default all empty */
  readonly deadman?: {
    /** @default '' */
    readonly matchers?: string;
    /** @default '' */
    readonly timeout?: string;
    /** @default '' */
    readonly severity?: string;
  };
  /** @default no notifications */
  readonly ntfy?: {
    readonly url: string;
    /** @default '' */
    readonly fallbackTopic?: string;
    /** @default '' */
    readonly repeat?: string;
    /** @default not passed */
    readonly token?: SecretKey;
  };
  /** @default no single sign-on */
  readonly oidc?: {
    readonly issuer: string;
    readonly clientId: string;
    /** @default '' */
    readonly name?: string;
    /** @default '' */
    readonly scopes?: string;
    /** @default '' */
    readonly sessionMaxAge?: string;
    /** @default not passed */
    readonly clientSecret?: SecretKey;
    /** @default not passed */
    readonly allowedGroups?: readonly string[];
    /** @default not passed */
    readonly adminGroup?: string;
  };
}

/** An application's props, but for those that the server fixes, and the server's settings. */
export interface TerdutServerProps
  extends
    Omit<ApplicationProps, 'port' | 'program' | 'singleton' | 'dsnVariable' | 'leadingEnv'>,
    TerdutSettings {
  readonly database: DatabaseConnection;
  /** @default 8080 */
  readonly port?: number;
}

export const TERDUT_PROGRAM = 'terdut-server';

function notifications({ ntfy }: TerdutSettings): Variables {
  if (!ntfy) return {};
  return {
    TERDUT_NTFY_URL: ntfy.url,
    TERDUT_NTFY_FALLBACK_TOPIC: ntfy.fallbackTopic ?? '',
    TERDUT_NOTIFY_REPEAT: ntfy.repeat ?? '',
    ...(ntfy.token && { TERDUT_NTFY_TOKEN: ntfy.token }),
  };
}

function singleSignOn({ oidc }: TerdutSettings): Variables {
  if (!oidc) return {};
  const groups = oidc.allowedGroups?.join(',');
  return {
    TERDUT_OIDC_ISSUER: oidc.issuer,
    TERDUT_OIDC_CLIENT_ID: oidc.clientId,
    TERDUT_OIDC_NAME: oidc.name ?? '',
    TERDUT_OIDC_SCOPES: oidc.scopes ?? '',
    TERDUT_OIDC_USERNAME_CLAIM: 'preferred_username',
    TERDUT_OIDC_EMAIL_CLAIM: 'email',
    TERDUT_OIDC_GROUPS_CLAIM: 'groups',
    TERDUT_OIDC_TRUST_EMAIL: 'false',
    TERDUT_OIDC_SESSION_MAX_AGE: oidc.sessionMaxAge ?? '',
    ...(oidc.clientSecret && { TERDUT_OIDC_CLIENT_SECRET: oidc.clientSecret }),
    ...(groups && { TERDUT_OIDC_ALLOWED_GROUPS: groups }),
    ...(oidc.adminGroup && { TERDUT_OIDC_ADMIN_GROUP: oidc.adminGroup }),
  };
}

const PROP_RULES: Shape<TerdutServerProps> = {
  ...APPLICATION_RULES,
  port: RULES.port,
  database: required(CONNECTION_RULES),
  hostname: required(RULES.objectName),
  passwordLogin: required(RULES.flag),
  sweeper: { staleAfter: RULES.line, archiveAfter: RULES.line },
  deadman: { matchers: RULES.line, timeout: RULES.line, severity: RULES.line },
  ntfy: {
    url: required(RULES.line),
    fallbackTopic: RULES.line,
    repeat: RULES.line,
    token: SECRET_KEY_RULES,
  },
  oidc: {
    issuer: required(RULES.line),
    clientId: required(RULES.line),
    name: RULES.line,
    scopes: RULES.line,
    sessionMaxAge: RULES.line,
    clientSecret: SECRET_KEY_RULES,
    allowedGroups: [RULES.line],
    adminGroup: RULES.line,
  },
};

/** The terdut alert server. A singleton, since two pods would both page for one incident. */
export class TerdutServer extends Application {
  constructor(scope: Construct, id: string, props: TerdutServerProps) {
    checkProps(scope, id, props, PROP_RULES);
    const { port = 8080, sweeper, deadman } = props;
    const health = { path: '/healthz', initialDelaySeconds: 5 };
    super(scope, id, {
      ...props,
      port,
      program: TERDUT_PROGRAM,
      singleton: true,
      replicas: props.replicas || 1,
      probes: {
        ...props.probes,
        liveness: { ...health, ...props.probes?.liveness },
        readiness: { ...health, ...props.probes?.readiness },
      },
      leadingEnv: { TERDUT_ADDR: `:${port}` },
      dsnVariable: 'TERDUT_DB_DSN',
      env: {
        TERDUT_STALE_AFTER: sweeper?.staleAfter ?? '',
        TERDUT_ARCHIVE_AFTER: sweeper?.archiveAfter ?? '',
        TERDUT_DEADMAN_MATCHERS: deadman?.matchers ?? '',
        TERDUT_DEADMAN_TIMEOUT: deadman?.timeout ?? '',
        TERDUT_DEADMAN_SEVERITY: deadman?.severity ?? '',
        ...notifications(props),
        TERDUT_PUBLIC_URL: `https://${props.hostname}`,
        TERDUT_PASSWORD_LOGIN: String(props.passwordLogin),
        TERDUT_OPERATOR_MODE: 'true',
        ...singleSignOn(props),
        ...props.env,
      },
    });
  }
}
