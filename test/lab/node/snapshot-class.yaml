apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshotClass
metadata:
  name: lab
driver: keelson.lab/folder
deletionPolicy: Delete
