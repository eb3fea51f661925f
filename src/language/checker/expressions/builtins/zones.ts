import { closestName } from '../../../../core/diagnostics/suggest.ts';
import { call } from '../../../../core/typed/build.ts';
import { nullable, TIMESTAMP } from '../../../../core/typed/type.ts';
import { canonicalZone } from '../../../../core/values/zones.ts';
import type { Implementation } from '../../context/meaning.ts';
import { stringLiteral } from '../../context/wording.ts';
import { knownText } from './extraction.ts';
import { timestampOf } from './time.ts';

/** `Intl` takes these, but lists them by their former names or not at all. */
const UNLISTED = ['UTC', 'Asia/Kolkata', 'Asia/Kathmandu', 'Asia/Ho_Chi_Minh', 'Asia/Yangon', 'Europe/Kyiv'];

const cityOf = (zone: string) => zone.slice(zone.lastIndexOf('/') + 1);

function zoneHint(wanted: string): string {
  const zones = [...UNLISTED, ...Intl.supportedValuesOf('timeZone')];
  const city = cityOf(wanted).replaceAll(' ', '_');
  const cities = zones.map(cityOf);
  const nearCity = cities.includes(city) ? city : city.length > 3 && closestName(city, cities);
  const near = nearCity ? zones[cities.indexOf(nearCity)] : wanted.length > 3 && closestName(wanted, zones);
  if (near) return `did you mean ${stringLiteral(near)}?`;
  return "a zone has its IANA name, such as 'Europe/Oslo' or 'UTC'; for a fixed offset, use `addSeconds`";
}

function conversion(primitive: 'toZone' | 'fromZone'): Implementation {
  return (it, zoneArg, moment) => {
    const zone = it.string(zoneArg);
    const name = knownText(zone);
    if (name !== null && canonicalZone(name) === null) {
      it.refuse('invalid-zone', `knows no time zone ${stringLiteral(name)}`, [zoneArg], { hint: zoneHint(name) });
    }
    return call(primitive, nullable(TIMESTAMP), zone, timestampOf(it, moment));
  };
}

export const ZONES: Record<string, Implementation> = { toZone: conversion('toZone'), fromZone: conversion('fromZone') };
