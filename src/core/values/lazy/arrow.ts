import * as flechette from '@uwdata/flechette';

export default () => flechette;
