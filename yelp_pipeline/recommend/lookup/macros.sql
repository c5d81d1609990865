-- Distances are from the nearest of the `anchors`, and unknown while there is none.
SET VARIABLE anchors = []::DOUBLE[][];

CREATE TEMP MACRO km_between(north_a, east_a, north_b, east_b) AS 2 * 6371 * asin(sqrt(
    sin(radians(north_a - north_b) / 2) ^ 2
    + cos(radians(north_a)) * cos(radians(north_b)) * sin(radians(east_a - east_b) / 2) ^ 2
));

CREATE TEMP MACRO km_away(latitude, longitude) AS list_min(list_transform(
    getvariable('anchors'), lambda anchor: km_between(latitude, longitude, anchor[1], anchor[2])
));

CREATE TEMP MACRO normalised(label) AS regexp_replace(lower(strip_accents(label)), '[^\pL\pN]', '', 'g');
