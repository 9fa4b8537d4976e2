/** Cloudflare's location hints. A region's index is its datacenter. */
export const REGIONS = [
  "wnam",
  "enam",
  "sam",
  "weur",
  "eeur",
  "apac",
  "apac-ne",
  "apac-se",
  "oc",
  "afr",
  "me",
] as const satisfies DurableObjectLocationHint[];

type Region = (typeof REGIONS)[number];

/** What `request.cf` may say of a caller. Any of it can be missing. */
export interface Whereabouts {
  readonly continent?: unknown;
  readonly country?: unknown;
  readonly longitude?: unknown;
}

const COUNTRIES: Partial<Record<Region, string>> = {
  me: "AE BH IL IQ IR JO KW LB OM PS QA SA SY YE",
  "apac-ne": "JP KP KR MN TW",
  "apac-se": "BN ID KH LA MM MY PH SG TH TL VN",
  eeur: "AM AZ CY GE TR",
};

const REGION_OF_COUNTRY = new Map<unknown, Region>(
  REGIONS.flatMap(
    (region) => COUNTRIES[region]?.split(" ").map((country) => [country, region] as const) ?? [],
  ),
);

export function regionOf({ continent, country, longitude }: Whereabouts = {}): Region {
  switch (continent) {
    case "NA":
      return Number(longitude) < -100 ? "wnam" : "enam";
    case "SA":
      return "sam";
    case "EU":
      return Number(longitude) > 16 ? "eeur" : "weur";
    case "AS":
      return REGION_OF_COUNTRY.get(country) ?? "apac";
    case "OC":
      return "oc";
    case "AF":
      return "afr";
    default:
      return "wnam";
  }
}
