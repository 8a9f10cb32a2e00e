import { line, section } from './fields';

export const adopted = section({ cluster: line });
