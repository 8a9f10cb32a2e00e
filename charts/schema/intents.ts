import type { Immutable } from '../../core/manifest';
import type { Environment } from './environment';
import type { IntentSettings } from './replica';

export const STORAGE_MAXIMUM = '2Ti';

/** What a copy is for. Durations are in seconds. */
export type Intent = Immutable<Required<Omit<IntentSettings, 'extends'>>>;

const ANALYTICS: Intent = {
  resources: { requests: { cpu: '500m', memory: '2Gi' }, limits: { cpu: '4', memory: '8Gi' } },
  storage: '50Gi',
  storageMaximum: STORAGE_MAXIMUM,
  readOnly: true,
  ephemeral: false,
  minimumLifetime: 0,
  grace: 300,
  persistentSchemas: [],
  serviceAnnotations: {},
  schedule: 'H * * * *',
};

export const ON_TAILNET = {
  'tailscale.com/expose': 'true',
  'tailscale.com/hostname': 'infra-replica-{name}',
} as const;

export const INTENTS: Readonly<Record<string, Intent>> = {
  verify: {
    ...ANALYTICS,
    resources: { requests: { cpu: '250m', memory: '512Mi' }, limits: { cpu: '2', memory: '2Gi' } },
    storage: '20Gi',
    ephemeral: true,
  },
  analytics: ANALYTICS,
  'analytics-dev': ANALYTICS,
  'analytics-dbt': {
    ...ANALYTICS,
    minimumLifetime: 7200,
    grace: 120,
    persistentSchemas: ['dbt'],
    serviceAnnotations: ON_TAILNET,
  },
};

/** Each setting that is given takes the place of the intent's, whole. */
export function adjusted(intent: Intent, settings: Omit<IntentSettings, 'extends'>): Intent {
  const keys = Object.keys(intent) as (keyof Intent)[];
  const given = keys.flatMap((key) => (settings[key] === undefined ? [] : [[key, settings[key]]]));
  return { ...intent, ...(Object.fromEntries(given) as Partial<Intent>) };
}

/** The built-in intents and the environment's. One with a built-in name adjusts that intent. */
export function intentsOf({ intents }: Environment): ReadonlyMap<string, Intent> {
  const builtIn = new Map(Object.entries(INTENTS));
  const own = Object.entries(intents).map(([name, settings]): [string, Intent] => [
    name,
    adjusted(builtIn.get(settings.extends ?? name) ?? ANALYTICS, settings),
  ]);
  return new Map([...builtIn, ...own]);
}
