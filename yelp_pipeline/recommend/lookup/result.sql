-- One filled list, with what a person needs to find each restaurant.
SELECT rank, business_id, name, address, city, metro_name, latitude, longitude, categories,
    score, predicted_stars, source, reason, round(km_away(latitude, longitude), 1) AS distance_km
FROM explained('filled', 'catalogue') JOIN allowed USING (business_id)
ORDER BY rank
