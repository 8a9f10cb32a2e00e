import { line, section } from './fields';
import { replicaFields } from './replica';

export const worklist = section({ file: line, ...replicaFields });
