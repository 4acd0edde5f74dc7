# Result versions of built-in code. Every definition that is not listed has version 1.
# Increment one only if its results change. That reruns each job that uses it, including through
# a subclass or a call. CONTRIBUTING.md has the procedure.
versions:
  osrbench.methods.arpl:ARPLConfusingSamples: 2
  osrbench.methods.c2ae:C2AE: 2
  osrbench.methods.cgdl:CGDL: 2
  osrbench.methods.crosr:DHRNetClassifier: 2
  osrbench.methods.gopenmax:ConditionalGAN: 2
  osrbench.methods.osrci:EncoderDecoderGAN: 2
  osrbench.methods.osrci:OSRCI: 2
  osrbench.methods.osrci:search_counterfactuals: 2
  osrbench.methods.pixel_statistics:PixelStatistics: 2
  osrbench.scorers.gaussian_reconstruction:GaussianReconstruction: 2

# The first reference of each step, training, network or scorer that was renamed or moved. Job keys
# use the first reference, and stored files that contain it are migrated when they are read.
original_references:
  osrbench.methods.arpl:ARPLConfusingSamples: osrbench.methods.arpl:ConfusingARPL
  osrbench.methods.crosr:DHRNetClassifier: osrbench.methods.crosr:Reconstructing
  osrbench.methods.crosr:LadderNetClassifier: osrbench.methods.crosr:Ladder
  osrbench.methods.osrci:OneVsRest: osrbench.methods.osrci:OneAgainstRest
  osrbench.methods.pixel_statistics:PixelStatistics: osrbench.methods.pixels:PixelStatistics
  osrbench.methods.rotation:RotationClassifier: osrbench.methods.turns:QuarterTurns
  osrbench.scorers.gaussian_reconstruction:GaussianReconstruction:
    osrbench.scorers.gaussians_and_error:GaussiansAndError
  osrbench.scorers.logit_mahalanobis:LogitMahalanobis:
    osrbench.scorers.logit_and_distance:LogitAndDistance
  osrbench.scorers.min_reconstruction_error:MinReconstructionError:
    osrbench.scorers.least_error:LeastError
  osrbench.steps.data:prepare_dataset: osrbench.steps.data:prepare
  osrbench.steps.data:split_dataset: osrbench.steps.data:split
  osrbench.steps.embed:embed_split: osrbench.steps.train:embed
  osrbench.steps.feature_figures:plot_center_distances: osrbench.steps.features:centre
  osrbench.steps.feature_figures:plot_feature_maps: osrbench.steps.features:maps
  osrbench.steps.feature_figures:plot_plane: osrbench.steps.features:plane
  osrbench.steps.feature_figures:plot_tsne: osrbench.steps.features:tsne
  osrbench.steps.figures:plot_samples: osrbench.steps.figures:samples
  osrbench.steps.figures:plot_scores: osrbench.steps.figures:scores
  osrbench.steps.figures:plot_sweeps: osrbench.steps.figures:sweeps
  osrbench.steps.gopenmax:generate_candidates: osrbench.steps.gan:generate
  osrbench.steps.gopenmax:select_candidates: osrbench.steps.gan:select
  osrbench.steps.measure:measure_predictions: osrbench.steps.measure:measure
  osrbench.steps.osrci:generate_counterfactuals: osrbench.steps.osrci:search
  osrbench.steps.pretrained:download_backbone: osrbench.steps.pretrained:fetch
  osrbench.steps.pretrained:extract_features: osrbench.steps.pretrained:extract
  osrbench.steps.report:write_tables: osrbench.steps.report:tables
  osrbench.steps.score:score_outputs: osrbench.steps.score:score
  osrbench.steps.train:train_model: osrbench.steps.train:train

# The old and current names of renamed methods, by built-in class. A subclass that overrides an old
# name would silently have no effect, so loading it raises an error.
renamed_methods:
  ARPLConfusingSamples:
    certainty: compute_entropy_penalty
    confused_loss: compute_confusing_sample_loss
    discriminator_loss: compute_discriminator_loss
    draw: generate_images
    faking: use_auxiliary_batch_norm
    generator_loss: compute_generator_loss
    ordinary_loss: compute_real_image_loss
  C2AE:
    classifier_loss: compute_classifier_loss
    decoder_loss: compute_decoder_loss
    errors: compute_errors
  CGDL: {ladder: run_vae}
  ClassGaussians: {standardized: compute_z_scores}
  ConditionalGAN:
    discriminator_loss: compute_discriminator_loss
    draw: generate_images
    generator_loss: compute_generator_loss
  EncoderDecoderGAN:
    adversarial_loss: compute_adversarial_loss
    critic_loss: compute_critic_loss
    reconstruction_loss: compute_reconstruction_loss
  MaxProbability: {probabilities: compute_probabilities}
  OpenMax: {distances: compute_distances, vectors: get_activation_vectors, weights: compute_weights}
  PL: {distance: compute_distance, penalty: compute_penalty}
  ReleasedSLCPL: {spatial: compute_spatial_penalty}
  RPL: {distances: compute_distances, logits: compute_logits, penalty: compute_penalty}
  SLCPL: {spatial: compute_spatial_penalty}
