/* Plait's version, and how its calls report failure. */
#ifndef PLAIT_STATUS_H
#define PLAIT_STATUS_H

#define PLAIT_VERSION_MAJOR 0
#define PLAIT_VERSION_MINOR 1
#define PLAIT_VERSION_PATCH 0

#ifdef __cplusplus
#define PLAIT_API extern "C" __attribute__((visibility("default")))
#else
#define PLAIT_API __attribute__((visibility("default")))
#endif

typedef enum plait_status {
    PLAIT_OK = 0,
    PLAIT_BAD_ARGUMENT = 1,  /**< A null pointer, a negative size, an unknown constant. */
    PLAIT_BAD_SHAPE = 2,     /**< Sizes or strides that do not fit together. */
    PLAIT_BAD_TYPE = 3,      /**< Element types that do not fit together. */
    PLAIT_BAD_DEVICE = 4,    /**< Memory or a matrix that the queue's device cannot reach. */
    PLAIT_BAD_STRUCTURE = 5, /**< Offsets or indices that describe no sparse matrix. */
    PLAIT_BAD_FILE = 6,      /**< A file's contents are malformed. */
    PLAIT_OVERLAP = 7,       /**< An output shares elements with an input or with itself. */
    PLAIT_OVERFLOW = 8,      /**< A count does not fit the integer type asked for. */
    PLAIT_SINGULAR = 9,      /**< A zero or absent pivot. */
    PLAIT_STALE_VALUES = 10, /**< With PLAIT_CHECK=1: plait_values_changed was forgotten. */
    PLAIT_NO_MEMORY = 11,    /**< Host or device memory ran out. */
    PLAIT_NO_DEVICE = 12,    /**< The device, its driver or its compiler is missing. */
    PLAIT_DEVICE_FAULT = 13, /**< The driver reported an error. */
    PLAIT_IO_ERROR = 14,     /**< The system could not read or write a file. */
    PLAIT_UNSUPPORTED = 15   /**< A valid request that this device cannot serve. */
} plait_status;

/** A sentence on the calling thread's last failure, valid until its next one. Never null. */
PLAIT_API const char *plait_message(void);

/** The status as it is spelled above. */
PLAIT_API const char *plait_status_name(plait_status status);

/** The loaded library's version, such as "0.1.0". */
PLAIT_API const char *plait_version(void);

#endif
