export type Labels = Readonly<Record<string, string>>;
export type Fields = Readonly<Record<string, unknown>>;

export interface ObjectMeta {
  readonly name: string;
  readonly namespace?: string;
  readonly labels?: Labels;
  readonly annotations?: Labels;
}

export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: ObjectMeta;
  readonly [field: string]: unknown;
}

export interface ObjectType {
  readonly apiVersion: string;
  readonly kind: string;
}

export interface SecretKey {
  readonly secret: string;
  readonly key: string;
}
