-- Gives each business a metro, from the areas found for those with coordinates.
CREATE TEMP TABLE areas AS
WITH labelled AS (
    SELECT *, lower(trim(city) || ', ' || coalesce(trim(state), '')) AS town
    FROM businesses LEFT JOIN located USING (business)
),
towns AS (
    SELECT town, area AS town_area FROM labelled WHERE area IS NOT NULL GROUP BY town, area
    QUALIFY row_number() OVER (PARTITION BY town ORDER BY count(*) DESC, area) = 1
)
-- A town where nothing has coordinates is an area of its own.
SELECT *, coalesce(coalesce(area, town_area)::VARCHAR, town) AS label
FROM labelled LEFT JOIN towns USING (town);

CREATE TEMP TABLE numbered_areas AS
WITH sized AS (
    SELECT label, median(latitude) AS latitude, median(longitude) AS longitude,
        count(*) AS restaurants, min(business) AS first_business
    FROM areas WHERE in_scope AND label IS NOT NULL GROUP BY label
),
named AS (
    SELECT label, concat_ws(', ', city, state) AS name FROM areas GROUP BY label, city, state
    QUALIFY row_number() OVER (PARTITION BY label ORDER BY count(*) DESC, city, state) = 1
)
SELECT (row_number() OVER (ORDER BY restaurants DESC, first_business) - 1)::INTEGER AS metro, *
FROM sized JOIN named USING (label);

CREATE TEMP VIEW metros AS
SELECT metro, name, latitude, longitude, restaurants FROM numbered_areas ORDER BY metro;

CREATE TEMP VIEW placed AS
SELECT business, coalesce(metro, -1) AS metro FROM areas LEFT JOIN numbered_areas USING (label);
