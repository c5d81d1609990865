"""The quality paper's hybrid (its section 5): content-based retrieval, then user-based kNN.

    estimate(u, i) = sum(cosine(u, v) * M[v, cluster(i)]) / sum(cosine(u, v)) + offset(i)

v runs over the k users nearest to u, and M is a matrix of users by restaurant clusters that an
autoencoder has completed. The score is the mean of the estimates from stars and from opinions.
"""
