import { render } from 'keelson';
import { sideOf } from '../../charts/environment/side';
import { reviewAcross } from '../../review/across-environments';
import { environment, orders } from './cases/kind';
import { saying } from './sides';

type Files = Record<string, object>;

function across(before: Files, after: Files) {
  const sides = (files: Files) =>
    new Map(
      Object.entries(files).map(([name, patch]) => [
        name,
        sideOf(render(environment({ name, ...patch }))),
      ]),
    );
  const [bases, heads] = [sides(before), sides({ ...before, ...after })];
  return reviewAcross(
    [...heads].map(([name, head]) => ({
      name,
      head,
      bases: bases.has(name) ? [bases.get(name)!] : [],
    })),
    [...heads].map(([name, side]) => ({ file: `${name}.json`, side })),
  );
}

const DR = { target: { context: 'dr' } };

describe('a second environment', () => {
  const adding = (staging: object, prod = {}) => across({ prod }, { staging });
  const adopted = orders({
    synchronous: true,
    adopted: { cluster: 'orders', archive: { path: 'pg', serverName: 'orders' } },
  });
  const app = {
    databases: { orders: null },
    apps: { api: { namespace: 'web', image: 'example.org/api:1', port: 80 } },
  };

  test.each([
    ['a Cluster', {}, {}, 'prod.json and staging.json both render Cluster shop/orders'],
    ['an archive', { ...DR, ...adopted }, adopted, 'write one archive'],
    ['a Deployment', { ...app, images: { pullPolicy: 'Always' } }, app, 'Deployment web/api'],
  ])('is refused if it shares %s', (_what, staging, prod, words) => {
    expect(adding(staging, prod)).toContainEqual(
      expect.objectContaining({ risk: 'refused', environment: 'staging', message: saying(words) }),
    );
  });

  test('draws one warning if it shares only a namespace', () => {
    const wiki = { namespace: 'shop', postgres: '17.10', storage: '1Gi', backup: false };
    const staging = { databases: { orders: null, wiki } };
    expect(adding(staging)).toMatchObject([{ risk: 'warning', object: 'Namespace shop' }]);
    expect(across({ prod: {}, staging }, {})).toEqual([]);
  });

  test.each([
    ['another context', DR],
    ['another namespace', orders({ namespace: 'staging' })],
  ])('may have the same names in %s', (_where, staging) => {
    expect(adding(staging)).toEqual([]);
  });
});

describe('what reads a database', () => {
  const archive = { store: 'main', path: 'prod/shop/orders', serverName: 'orders' };
  const READER = { stores: { main: { readOnlySecret: 'reader' } } };
  const login = { ownerPassword: { secret: 'orders-login' } };
  const standby = (standbyOf: object) => ({ ...DR, ...orders({ ...login, standbyOf }) });
  const restore = { restores: [{ id: 'undo', to: { time: '2026-12-24T18:04:00Z' } }] };
  const upgrade = { postgres: '18.1', restores: [{ id: 'pg18', upgradeTo: 18 }] };
  const PUBLIC = { tls: { kind: 'own-ca', altNames: ['db.example.org'] } };
  const after = (change: object, dr: object) =>
    across({ prod: orders(PUBLIC), dr }, { prod: orders({ ...PUBLIC, ...change }) });

  test.each([
    ['standby', standby({ archive })],
    ['standby', standby({ server: { host: 'db.example.org', user: 'replicator' } })],
    ['copy', { ...DR, ...orders({ copyOf: { archive, to: 'latest' } }) }],
    [
      'replica',
      {
        ...DR,
        ...READER,
        replicas: {
          bi: { namespace: 'bi', intent: 'verify', source: { archive, postgres: 17, size: '1Gi' } },
        },
      },
    ],
  ])('a %s is left behind by a restore, and by an upgrade', (noun, dr) => {
    expect(after(restore, dr)).toMatchObject([
      {
        risk: 'disruption',
        environment: 'dr',
        message: saying(`The ${noun} `),
        advice: saying('orders-undo'),
      },
    ]);
    expect(after(upgrade, dr)).toMatchObject([
      {
        message: saying('upgraded to PostgreSQL 18'),
        advice: saying('anew on PostgreSQL 18, from the archive orders-pg18'),
      },
    ]);
    expect(after({ storage: '40Gi' }, dr)).toEqual([]);
  });

  test('a standby stalls if its source gets a higher limit than it has', () => {
    const more = { parameters: { max_connections: 500 } };
    expect(after(more, standby({ archive }))).toMatchObject([
      { risk: 'disruption', message: saying('its max_connections is below the 500') },
    ]);
    expect(
      after(more, { ...DR, ...orders({ ...login, ...more, standbyOf: { archive } }) }),
    ).toEqual([]);
  });

  test('a standby is left behind in the same environment, and when backups stop', () => {
    const copy = { namespace: 'shop', postgres: '17.10', storage: '20Gi', backup: false, ...login };
    const prod = (change: object) => ({
      databases: { orders: change, second: { ...copy, standbyOf: { archive } } },
    });
    expect(across({ prod: prod({}) }, { prod: prod(upgrade) })).toMatchObject([
      { object: 'Cluster shop/second' },
    ]);
    expect(after({ backup: false }, standby({ archive }))).toMatchObject([
      { message: saying('no longer writes its archive') },
    ]);
  });

  test.each([
    ['a promoted standby', standby({ archive, promoted: true })],
    ['a standby of another archive', standby({ archive: { ...archive, path: 'other' } })],
    [
      'a standby of a namesake in its own cluster',
      standby({ server: { host: 'orders.shop.svc', user: 'a' } }),
    ],
    [
      'a copy of a past moment',
      { ...DR, ...orders({ copyOf: { archive, to: restore.restores[0]!.to } }) },
    ],
  ])('%s is not', (_what, dr) => {
    expect(after(restore, dr)).toEqual([]);
  });
});
