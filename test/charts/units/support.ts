import { type Problem, render, type Rendering } from 'keelson';
import { EnvironmentError } from '../../../core/problem';

export const S3 = {
  kind: 's3',
  bucket: 'backups',
  credentialsSecret: 's3-keys',
  readOnlySecret: 's3-reader',
};
export const ORDERS = {
  namespace: 'shop',
  postgres: '17.10',
  storage: '20Gi',
  backup: { store: 'main' },
};
export const API = { namespace: 'shop', image: 'registry.example.org/api:1', port: 8080 };

/** An environment with the database `orders`, changed by `orders`, and then by `more`. */
export function environmentWith(orders: object = {}, more: any = {}): any {
  return {
    name: 'prod',
    target: { kind: 'kubernetes', context: 'prod' },
    recoveryKey: false,
    ...more,
    stores: { main: S3, ...more.stores },
    databases: { orders: { ...ORDERS, ...orders }, ...more.databases },
  };
}

export function renderWith(orders?: object, more?: object): Rendering {
  return render(environmentWith(orders, more));
}

export function problemsOf(attempt: () => Rendering): readonly Problem[] {
  try {
    return attempt().warnings;
  } catch (error) {
    if (error instanceof EnvironmentError) return error.problems;
    throw error;
  }
}

export function all({ units }: Rendering, kind: string): any[] {
  return units.flatMap(({ objects }) => objects).filter((object) => object.kind === kind);
}

export function one(rendering: Rendering, kind: string, name = 'orders'): any {
  const found = all(rendering, kind).filter(({ metadata }) => metadata.name === name);
  if (found.length !== 1) throw new Error(`${found.length} objects are ${kind} ${name}`);
  return found[0];
}

export const names = (objects: any[]): string[] => objects.map(({ metadata }) => metadata.name);
export const unit = ({ units }: Rendering, name: string) =>
  units.find((item) => item.name === name);
export const secret = ({ units }: Rendering, name: string) =>
  units.flatMap(({ secrets }) => secrets).find((item) => item.name === name);
